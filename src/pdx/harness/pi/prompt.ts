// Keeps Pi's system prompt short, and the same in every worktree, so that a provider can cache it.
// It changes each request and never the transcript.

function steadyPrompt({ messages }: any, ctx: any) {
  const [head, first] = messages;
  const sections = head?.role === "system" && head.sections;
  if (!sections) return;
  if (box.trimmed) delete sections.docs;
  // After a compaction no user's message is first, and the directory stays where it was.
  if (!sections.cwd || first?.role !== "user") return { messages };
  for (const name of ["project_context", "skills"]) {
    if (!sections[name]) continue;
    for (const lead of ['<project_instructions path="', "<location>"]) {
      sections[name] = sections[name].replaceAll(`${lead}${ctx.cwd}/`, `${lead}./`);
    }
  }
  const said = typeof first.content === "string" ? [{ type: "text", text: first.content }] : first.content;
  first.content = [{ type: "text", text: sections.cwd }, ...said];
  delete sections.cwd;
  return { messages };
}

// Pi shows it to every agent at or below the data dir, though it is about none of their work.
function skipDataDirNotes({ systemPromptOptions: options }: any) {
  if (!options?.contextFiles) return;
  options.contextFiles = options.contextFiles.filter((file: any) => !box.notes.includes(file.path));
}
