import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { MongoBackend } from "@agendajs/mongo-backend";
import {
  Agenda,
  InMemoryNotificationChannel,
  type JobNotification,
  type JobParameters,
  toJobId,
} from "agenda";
import type { Collection, Db } from "mongodb";
import pLimit from "p-limit";

export const JOBS = "jobs";
/** A job that waits for its thread counts as running, so the real limit is set where the work is done. */
export const HELD_JOBS = 100_000;

/**
 * Agenda, set up to start a job at once and to take a burst of them. `names` are those of its jobs.
 * By itself it locks one job with each write, and starts one in each pass of the event loop. In a busy process that
 * takes over hundreds, their leases would lapse again before they began.
 */
export function agendaOn(state: Db, names: string[], pollMs: number): Agenda {
  const holder = `${hostname()}:${process.pid}:`;
  const backend = new MongoBackend({ mongo: state, collection: JOBS });
  const doorbell = new Doorbell();
  const agenda = new Agenda({
    name: holder,
    backend,
    notificationChannel: doorbell,
    processEvery: pollMs,
    maxConcurrency: HELD_JOBS,
  });
  const searches = new Map(names.map((name) => [name, { locked: [] as JobParameters[], inTurn: pLimit(1) }]));

  backend.repository.getNextJobToRun = async (name, dueBy, lapsedAt) => {
    const search = searches.get(name);
    // One waiting search will find every job, so further ones are dropped.
    if (search?.locked.length === 0 && search.inTurn.pendingCount === 0) {
      const lock = async (): Promise<void> => {
        const jobs = await lockAll(state.collection(JOBS), { name, dueBy, lapsedAt }, holder + randomUUID());
        search.locked = search.locked.concat(jobs);
        // Each ring starts one job, in this pass of the event loop.
        for (const { _id: jobId = toJobId(""), nextRunAt, priority } of jobs)
          void doorbell.publish({ jobId, jobName: name, nextRunAt, priority, timestamp: new Date() });
      };
      search.inTurn(lock).catch((error: Error) => agenda.emit("error", error));
    }
    return search?.locked.shift();
  };
  return agenda;
}

/** Locks every job that is due or whose lease has lapsed, in one write. `mark` tells them from all others. */
async function lockAll(
  jobs: Collection,
  { name, dueBy, lapsedAt }: { name: string; dueBy: Date; lapsedAt: Date },
  mark: string,
): Promise<JobParameters[]> {
  const { modifiedCount } = await jobs.updateMany(
    { name, $or: [{ lockedAt: null, nextRunAt: { $lte: dueBy } }, { lockedAt: { $lte: lapsedAt } }] },
    { $set: { lockedAt: new Date(), lastModifiedBy: mark } },
  );
  const locked = modifiedCount > 0 ? await jobs.find({ lastModifiedBy: mark }).toArray() : [];
  return locked.map(({ _id, ...job }) => ({ ...(job as JobParameters), _id: toJobId(_id.toHexString()) }));
}

/** Agenda's own notification channel makes `save` wait until every due job is taken, which holds up the thread's next message. */
class Doorbell extends InMemoryNotificationChannel {
  override async publish(notification: JobNotification): Promise<void> {
    void this.notifyHandlers(notification);
  }
}
