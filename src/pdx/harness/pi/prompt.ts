// Keeps Pi's system prompt short, and the same in every worktree, so that a provider can cache it.
// It changes each request and never the transcript.

const INSTRUCTIONS = /\n*<project_instructions path="(.*)">\n[^]*?\n<\/project_instructions>/g;

function steadyPrompt({ messages }: any, ctx: any) {
  const [head, first] = messages;
  const sections = head?.role === "system" && head.sections;
  if (!sections) return;
  if (box.trimmed) delete sections.docs;
  dropDataDirNotes(sections);
  // After a compaction no user's message is first, and the directory stays where it was.
  if (!sections.cwd || first?.role !== "user") return { messages };
  for (const name of ["project_context", "skills"].filter((each) => sections[each])) {
    for (const lead of ['<project_instructions path="', "<location>"]) {
      sections[name] = sections[name].replaceAll(`${lead}${ctx.cwd}/`, `${lead}./`);
    }
  }
  const block = (text: string) => ({ type: "text", text });
  const said = typeof first.content === "string" ? [block(first.content)] : first.content;
  first.content = [block(sections.cwd), ...said];
  delete sections.cwd;
  return { messages };
}

// Pi shows that file to every agent at or below the data dir, though it is about none of their work.
function dropDataDirNotes(sections: any) {
  const all: string = sections.project_context ?? "";
  const rest = all.replace(INSTRUCTIONS, (file, path) => (box.notes.includes(path) ? "" : file));
  if (rest === all) return;
  if (rest.includes("<project_instructions ")) sections.project_context = rest;
  else delete sections.project_context;
}
