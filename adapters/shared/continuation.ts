export interface PageWriter<Page> {
  /** Returns the new message's id. Sending the same page twice must not make two messages. */
  send(page: Page, index: number): Promise<string>;
  update(id: string, page: Page): Promise<void>;
  remove(id: string): Promise<void>;
  /** Whether an error says that the message no longer exists. */
  isDeleted(error: unknown): boolean;
}

/** Makes the messages in `ids` show `pages`. It changes `ids` as it goes, so a second try carries on. */
export async function keepInStep<Page>(
  ids: string[],
  pages: Page[],
  writer: PageWriter<Page>,
): Promise<void> {
  // Whoever deleted a continuation meant it to go.
  const leaveDeleted = (error: unknown): void => {
    if (!writer.isDeleted(error)) throw error;
  };
  for (const [index, page] of pages.entries()) {
    const id = ids[index];
    if (id === undefined) ids.push(await writer.send(page, index));
    else if (index === 0) await writer.update(id, page);
    else await writer.update(id, page).catch(leaveDeleted);
  }
  for (const id of ids.slice(pages.length)) await writer.remove(id).catch(leaveDeleted);
  ids.length = pages.length;
}
