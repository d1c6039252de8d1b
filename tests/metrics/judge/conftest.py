"""Two endpoints on loopback: a mock with scripted answers, and llama.cpp with SmolLM2."""

import json
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


class MockHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = json.loads(body["messages"][-1]["content"])
        self.server.requests.append({"headers": self.headers, "body": body, "time": time.time(), **texts})
        status, headers, content = self.server.respond(texts["translation"])
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class MockEndpoint(ThreadingHTTPServer):
    """`respond` maps a translation to a status, headers and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}/v1", []
        self.metric = f"judge:model=mock:url={self.url}"
        self.respond = lambda translation: self.build_answer()

    @staticmethod
    def build_completion(content, finish_reason="stop", refusal=None):
        choice = {"message": {"content": content, "refusal": refusal}, "finish_reason": finish_reason}
        return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}

    def build_answer(self, *errors):
        """Each error is (severity, quote), optionally with the preceding words and the category."""
        keys, defaults = ("severity", "quote", "preceded_by", "category"), ("", "", "", "mistranslation")
        entries = [dict(zip(keys, error + defaults[len(error) :], strict=True)) for error in errors]
        return self.build_completion(json.dumps({"errors": entries}))


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    for name in "MTGAUGE_JUDGE_URL", "MTGAUGE_JUDGE_KEY":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def start_endpoint():
    servers = []

    def start():
        servers.append(MockEndpoint())
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def endpoint(start_endpoint):
    return start_endpoint()


def write_gguf(path):
    """The model's publisher has it as safetensors, and llama.cpp's builds include no converter."""
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    def read_json(name):
        with open(hf_hub_download(SMOLLM, name), encoding="utf-8") as file:  # noqa: PTH123
            return json.load(file)

    config, tokenizer = read_json("config.json"), read_json("tokenizer.json")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(read_json("tokenizer_config.json")["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in load_file(hf_hub_download(SMOLLM, "model.safetensors")).items():
        array = tensor.float().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates adjacent channels, not a head's halves.
            array = array.reshape(-1, 2, half_head, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if array.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(array, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama_url(tmp_path):
    import httpx

    if not shutil.which("llama-server"):
        pytest.skip("install llama.cpp to test judge against a real server")
    write_gguf(model := tmp_path / "smollm.gguf")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = f"llama-server --host 127.0.0.1 --port {port} --offline -c 4096 -np 1 -t 1 --seed 1 -m"
    with subprocess.Popen([*command.split(), model], stderr=subprocess.DEVNULL) as server:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=8), trust_env=False) as client:
                while client.get(f"http://127.0.0.1:{port}/health").is_error:
                    time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
