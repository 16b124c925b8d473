"""The pinned llama.cpp server on loopback, with a model of a few kilobytes that is made here.

The model has no layer that does anything. Its weights make it say one fixed thing and stop.
"""

import json
import socket
import string
import subprocess
from itertools import product
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.harness.pinned import TOOLS, lacking
from tests.support.waiting import wait_until

PROGRAM = TOOLS / "llama" / "bin" / "llama-server"
_WIDTH = 32
_NEXT_TURN = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
WITHOUT_TOOLS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    + _NEXT_TURN
)
WITH_TOOLS = (
    "{% if tools %}<|im_start|>system\n"
    "{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}"
    "{% for call in m.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}'
    "\n</tool_call>{% endfor %}<|im_end|>\n{% endfor %}" + _NEXT_TURN
)


def require():
    if not PROGRAM.exists():
        lacking(f"llama.cpp is not at {PROGRAM}. `make llama` installs it.")


def tool_call(tool, **arguments):
    return f"<tool_call>\n{json.dumps({'name': tool, 'arguments': arguments})}\n</tool_call>"


def write_model(file, template=WITH_TOOLS, says="Hello."):
    import gguf
    import numpy

    kinds = gguf.TokenType
    letters = f"▁{string.ascii_lowercase}"
    # Pairs of letters, so that a token is about two characters.
    pieces = [*letters, *map("".join, product(letters, repeat=2))]
    tokens = {
        "<unk>": kinds.UNKNOWN,
        "<|im_start|>": kinds.CONTROL,
        "<|im_end|>": kinds.CONTROL,
        says: kinds.USER_DEFINED,
        **{f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)},
        **dict.fromkeys(pieces, kinds.NORMAL),
    }
    start, end, answer = 1, 2, 3
    # Every token leads to the answer, and the answer to the end.
    embedding, output = numpy.zeros((2, len(tokens), _WIDTH), numpy.float32)
    embedding[:, 0], embedding[answer, :2] = 1, (0, 1)
    output[answer, 0] = output[end, 1] = 20
    ones, zeros = numpy.ones(_WIDTH, numpy.float32), numpy.zeros((_WIDTH, _WIDTH), numpy.float32)
    idle = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    tensors = {
        "token_embd": embedding,
        "output": output,
        "output_norm": ones,
        "blk.0.attn_norm": ones,
        "blk.0.ffn_norm": ones,
        **{f"blk.0.{name}": zeros for name in idle},
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_context_length(1 << 17)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_bos_token_id(start)
    writer.add_eos_token_id(end)
    writer.add_chat_template(template)
    for name, tensor in tensors.items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


class Llama:
    """One address, at which a server can be started, stopped, and started again in another way."""

    def __init__(self, folder):
        # Bound and never listening, so that nothing else is given the port while none serves.
        self._kept = socket.socket()
        for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
            self._kept.setsockopt(socket.SOL_SOCKET, option, 1)
        self._kept.bind(("127.0.0.1", 0))
        self.folder, self.port = folder, self._kept.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "server.log"
        self._process = None

    def serve(self, *flags, context=65536, slots=1, **model):
        file = write_model(self.folder / "tiny.gguf", **model)
        self.start("--model", file, "--ctx-size", context, "--parallel", slots, *flags)

    def start(self, *flags):
        self.stop()
        self.folder.mkdir(parents=True, exist_ok=True)
        ours = ("--offline", "--host", "127.0.0.1", "--port", self.port, "--threads", 1)
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [PROGRAM, *map(str, (*ours, *flags))],
                env={"HOME": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_ready, what="llama.cpp to load")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
        self._process = None

    def close(self):
        self.stop()
        self._kept.close()

    def ask(self, path, body=None):
        data = body and json.dumps(body).encode()
        try:
            with build_opener(ProxyHandler({})).open(Request(self.url + path, data)) as reply:
                return json.load(reply)
        except HTTPError as error:
            with error:
                return json.load(error)

    def _is_ready(self):
        assert self._process.poll() is None, self.log.read_text()
        try:
            return self.ask("/health").get("status") == "ok"
        except OSError:
            return False


def table(url, kind="pi", **more):
    """All that a newcomer writes under [harnesses.NAME]."""
    return {"kind": kind, "local": True, "server": url, **more}
