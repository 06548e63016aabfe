// The files behind a file chooser or a drop, as { name, file } with folders kept in the name.

const naturalOrder = new Intl.Collator("en", { numeric: true });
const sorted = (picked) => picked.sort((a, b) => naturalOrder.compare(a.name, b.name));

export function chosenFiles(files) {
  return sorted([...files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
}

export async function droppedFiles(transfer) {
  // The browser empties the transfer at the first await, so take the entries now.
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? sorted(await filesUnder(entries)) : chosenFiles(transfer.files);
}

async function filesUnder(entries) {
  const found = entries.map(async (entry) => {
    if (entry.isDirectory) return filesUnder(await childrenOf(entry));
    return { name: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) };
  });
  return (await Promise.all(found)).flat();
}

async function childrenOf(folder) {
  const reader = folder.createReader();
  const children = [];
  // Each read gives only the next hundred or so.
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;)
    children.push(...some);
  return children;
}
