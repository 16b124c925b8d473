// Holds a local session to its provider. Pi would take any other that the person is logged in to.

function stayLocal(pi: any) {
  const { provider, definition, cloudHosts } = box.local;
  if (definition) pi.registerProvider(provider, definition);
  let allowed: any;

  pi.on("session_start", (_: any, ctx: any) => {
    allowed = ctx.model;
    const host = URL.parse(allowed?.baseUrl ?? "")?.hostname ?? "";
    if (allowed?.provider === provider && !new RegExp(cloudHosts).test(host)) return;
    console.error(`This harness is local, but ${provider} is not a local provider of models.json.`);
    process.exit(1);
  });

  pi.on("model_select", async ({ model }: any, ctx: any) => {
    if (!allowed || model.provider === provider) return;
    await pi.setModel(allowed);
    ctx.ui.notify(`This session is local, so it stays on ${provider}.`, "warning");
  });
}
