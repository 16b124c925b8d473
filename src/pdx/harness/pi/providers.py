"""The variables and the hosts of the providers that Pi has built in."""

from typing import NamedTuple


class Provider(NamedTuple):
    # A regular expression for the start of the names of its variables. With "-" it has none.
    variables: str
    hosts: tuple[str, ...] = ()


_ROWS = """
amazon-bedrock AWS_
ant-ling ANT_LING_API_KEY api.ant-ling.com
anthropic ANTHROPIC_ api.anthropic.com
azure AZURE_OPENAI_
baseten BASETEN_API_KEY inference.baseten.co
cerebras CEREBRAS_API_KEY api.cerebras.ai
cloudflare-ai-gateway CLOUDFLARE_(API_KEY|ACCOUNT_ID|GATEWAY_ID) gateway.ai.cloudflare.com
cloudflare-workers-ai CLOUDFLARE_(API_KEY|ACCOUNT_ID) api.cloudflare.com
deepseek DEEPSEEK_API_KEY api.deepseek.com
fireworks FIREWORKS_API_KEY api.fireworks.ai
github-copilot COPILOT_GITHUB_TOKEN *.githubcopilot.com
google GEMINI_API_KEY generativelanguage.googleapis.com
google-ai-ultra - generativelanguage.googleapis.com
google-vertex GOOGLE_CLOUD_
groq GROQ_API_KEY api.groq.com
huggingface HF_TOKEN router.huggingface.co
kimi-coding KIMI_API_KEY api.kimi.com
meta META_API_KEY api.meta.ai
minimax MINIMAX_API_KEY api.minimax.io
minimax-cn MINIMAX_CN_API_KEY api.minimaxi.com
mistral MISTRAL_API_KEY api.mistral.ai
moonshotai MOONSHOT_API_KEY api.moonshot.ai
moonshotai-cn MOONSHOT_API_KEY api.moonshot.cn
nvidia NVIDIA_API_KEY integrate.api.nvidia.com
openai OPENAI_ api.openai.com
openai-codex - chatgpt.com
opencode OPENCODE_API_KEY opencode.ai
opencode-go OPENCODE_API_KEY opencode.ai
openrouter OPENROUTER_API_KEY openrouter.ai
qwen-token-plan QWEN_TOKEN_PLAN_ token-plan.maas.qwencloudapi.com
qwen-token-plan-cn QWEN_TOKEN_PLAN_ token-plan.maas.qianwenaiapi.com
qwen-token-plan-individual QWEN_TOKEN_PLAN_ token-plan.maas.qwencloudapi.com
qwen-token-plan-individual-cn QWEN_TOKEN_PLAN_ token-plan.maas.qianwenaiapi.com
radius RADIUS_API_KEY radius.pi.dev
together TOGETHER_API_KEY api.together.ai
typesafe TYPESAFE_API_KEY api.typesafe.ai
vercel-ai-gateway AI_GATEWAY_API_KEY ai-gateway.vercel.sh
xai XAI_API_KEY api.x.ai
xiaomi XIAOMI_API_KEY api.xiaomimimo.com
xiaomi-token-plan-ams XIAOMI_TOKEN_PLAN_AMS_API_KEY token-plan-ams.xiaomimimo.com
xiaomi-token-plan-cn XIAOMI_TOKEN_PLAN_CN_API_KEY token-plan-cn.xiaomimimo.com
xiaomi-token-plan-sgp XIAOMI_TOKEN_PLAN_SGP_API_KEY token-plan-sgp.xiaomimimo.com
zai ZAI_API_KEY api.z.ai
zai-coding-cn ZAI_CODING_CN_API_KEY open.bigmodel.cn
"""
BUILT_IN = {
    name: Provider(variables, tuple(hosts))
    for name, variables, *hosts in map(str.split, _ROWS.strip().splitlines())
}
# People have these variables for much else, so such a provider counts only if it is chosen.
NEVER_ASSUMED = ("amazon-bedrock", "google-vertex", "huggingface")
