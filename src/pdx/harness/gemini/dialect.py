"""The Gemini API, in the terms of the scripted model."""

from typing import Any

Json = dict[str, Any]
_STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}
# What Gemini itself puts in the model's mouth after a cancelled turn. No script said it.
_INTERRUPTED = [{"text": "[The previous response was interrupted before it completed.]"}]


def speaks(path: str) -> bool:
    return ":streamGenerateContent" in path


def as_messages(path: str, body: Json) -> Json:
    system = body.get("systemInstruction", {}).get("parts", [])
    return {
        "model": path.partition(":")[0].rpartition("/")[2],
        "system": list(map(_block, system)),
        "tools": [it for each in body.get("tools", []) for it in each["functionDeclarations"]],
        "messages": [
            {
                "role": "assistant" if each["role"] == "model" else "user",
                "content": list(map(_block, each["parts"])),
            }
            for each in body["contents"]
            if each["parts"] != _INTERRUPTED
        ],
    }


def _block(part: Json) -> Json:
    if called := part.get("functionCall"):
        return {"type": "tool_use", "name": called["name"], "input": called.get("args", {})}
    if answered := part.get("functionResponse"):
        return {
            "type": "tool_result",
            "content": "\n".join(map(str, answered["response"].values())),
        }
    return {"type": "text", "text": part.get("text", "")}


def events(body: Json, blocks: tuple[Json, ...], tokens: tuple[int, int]) -> list[Json]:
    parts = [
        {"text": block["text"]}
        if block["type"] == "text"
        else {"functionCall": {"name": block["name"], "args": block["input"]}}
        for block in blocks
    ]
    counts = {"promptTokenCount": tokens[0], "candidatesTokenCount": tokens[1]}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": counts | {"totalTokenCount": sum(tokens)}}]


def refusal(status: int, error: Json) -> Json:
    message = error.get("error", {}).get("message", "")
    return {
        "error": {"code": status, "message": message, "status": _STATUSES.get(status, "UNKNOWN")}
    }
