"""`mre` against bert-score, the time that unbabel-comet takes to import, and peak encoder throughput."""

from functools import partial

import numpy as np
from grid import start_peer
from harness import BenchmarkRun, build_score_arguments, measure_process, print_header, print_row, time_call

import mtgauge
from mtgauge.encoders.batches import BATCH_TOKENS, map_sequences
from mtgauge.encoders.labse import END, SHAPE, START, Labse
from mtgauge.encoders.onnx_graph import Graph
from mtgauge.models.directory import open_model_directory
from mtgauge.parallel import map_in_parallel

LANGUAGE_OPTION = ("-l", "en-de")
WIDTH, INNER = SHAPE.width, SHAPE.inner_width
PRODUCTS = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, INNER), (INNER, WIDTH)]


def build_matmul_graph(inputs: int, outputs: int) -> Graph:
    from onnx import TensorProto, helper, numpy_helper

    weight = np.random.default_rng(0).integers(-64, 64, (inputs, outputs), np.int8)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["levels", "weight"], ["product"])],
        "product",
        [helper.make_tensor_value_info("levels", TensorProto.UINT8, [BATCH_TOKENS, inputs])],
        [helper.make_empty_tensor_value_info("product")],
        [numpy_helper.from_array(weight, "weight")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    return Graph(model.SerializeToString(), {})


def print_encoder_throughput(texts: list[str]) -> None:
    labse, layers = Labse.get_shared(), open_model_directory("aligned").settings["layers"]
    products = [
        (build_matmul_graph(*shape), np.ones((BATCH_TOKENS, shape[0]), np.uint8)) for shape in PRODUCTS
    ]
    run_count = 100

    def run_products(_: int) -> list[int]:
        return [len(graph(levels=levels)) for graph, levels in products]

    matmul_seconds = time_call(lambda: list(map_in_parallel(run_products, range(run_count))))
    sequences = [[START, *encoding.ids, END] for encoding in labse.tokenise_texts(texts)]
    mtgauge_seconds = time_call(
        lambda: map_sequences(lambda ids: labse.bert.compute_layers(ids, layers)[:, 0, 0, 0], sequences, "")
    )
    rate = sum(map(len, sequences)) / mtgauge_seconds
    limit = run_count * BATCH_TOKENS / matmul_seconds / max(layers)
    print(f"\nEncoder: {rate:,.0f} tokens/s, {rate / limit:.0%} of its bare int8 products' {limit:,.0f}.")


def main(run: BenchmarkRun) -> None:
    system = run.read_test_set("wmt22-mqm.en-de").partition_by("system")[0]
    sample = system.sample(run.sample_size, seed=0)
    print_header()

    rows = sample.select("hypothesis", "reference")
    with start_peer(run, "bert-score", rows) as (_, timer):
        peer_seconds = timer(rows)
    mtgauge_seconds = time_call(partial(mtgauge.load("mre").score, **build_score_arguments(rows)))
    job = f"`mre` with no source, {len(rows)} segments"
    print_row(job, mtgauge_seconds, "bert-score, multilingual BERT", peer_seconds)

    mtgauge_seconds, peer_seconds = (
        min(measure_process(*command)[0] for _ in range(3))
        for command in (
            ("mtgauge", "score", *run.write_inputs(sample[:10]), *LANGUAGE_OPTION),
            (run.python.absolute(), "-c", "import comet"),
        )
    )
    print_row("Ten lines, default metrics, whole process", mtgauge_seconds, "`import comet`", peer_seconds)

    wall, _, peak = measure_process("mtgauge", "score", *run.write_inputs(system), *LANGUAGE_OPTION)
    print(f"\nDefault metrics on {len(system):,} lines, whole process: {wall:.0f} s, {peak:,.0f} MB at most.")
    print_encoder_throughput(system["hypothesis"][:400].to_list())
