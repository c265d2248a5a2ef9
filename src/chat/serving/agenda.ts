import { MongoBackend } from "@agendajs/mongo-backend";
import { Agenda, InMemoryNotificationChannel, type JobNotification } from "agenda";
import type { Db } from "mongodb";
import pLimit from "p-limit";

export const JOBS = "jobs";
export const POLL_MS = 1_000;
/** A job that waits for its thread counts as running, so the real limit is set where the work is done. */
export const HELD_JOBS = 100_000;
const SEARCHES = 4;

/** Agenda, set up to start a job at once and to take a burst of them. `names` are those of its jobs. */
export function agendaOn(state: Db, names: string[]): Agenda {
  return new Agenda({
    backend: backendOn(state, names),
    notificationChannel: new Doorbell(),
    processEvery: POLL_MS,
    maxConcurrency: HELD_JOBS,
  });
}

/**
 * Agenda begins a search for work with each new job, and in a burst hundreds fight over one document.
 * One waiting search will find every job, so further ones are dropped.
 */
function backendOn(state: Db, names: string[]): MongoBackend {
  const backend = new MongoBackend({ mongo: state, collection: JOBS });
  const { repository } = backend;
  const search = repository.getNextJobToRun.bind(repository);
  const pools = new Map(names.map((name) => [name, pLimit(SEARCHES)]));
  repository.getNextJobToRun = async (name, ...rest) => {
    const pool = pools.get(name);
    return pool?.pendingCount === 0 ? pool(search, name, ...rest) : undefined;
  };
  return backend;
}

/** Agenda's own notification channel makes `save` wait until every due job is taken, which holds up the thread's next message. */
class Doorbell extends InMemoryNotificationChannel {
  override async publish(notification: JobNotification): Promise<void> {
    void this.notifyHandlers(notification);
  }
}
