"""A network as an ONNX graph, in float32 or in int8."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import get_ident

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch.jit import TracerWarning  # type: ignore[attr-defined]

from nets.network import Part

WEIGHTED = ("Conv", "Gemm", "MatMul")
ADVISERS = r"torch|onnx|nets\.export|copyreg|contextlib"  # where their warnings seem to come from


def to_onnx(part: Part) -> bytes:
    """The graph of a part on the CPU, for a batch of any size."""
    example = tuple(torch.from_numpy(each[[0, 0]]) for each in part.inputs.values())
    with _quiet():
        try:
            return _traced(part, example)
        except Exception:
            return _captured(part, example)


def _traced(part: Part, example: tuple[torch.Tensor, ...]) -> bytes:
    """torch's older exporter takes a twentieth of a second, and its successor several seconds."""
    buffer = io.BytesIO()
    torch.onnx.export(
        part.module,
        example,
        buffer,  # type: ignore[arg-type]
        dynamo=False,
        input_names=list(part.inputs),
        output_names=list(part.outputs),
        dynamic_axes={name: {0: "batch"} for name in (*part.inputs, *part.outputs)},
    )
    return buffer.getvalue()


def _captured(part: Part, example: tuple[torch.Tensor, ...]) -> bytes:
    program = torch.onnx.export(
        part.module,
        example,
        input_names=list(part.inputs),
        output_names=list(part.outputs),
        dynamic_shapes=({0: torch.export.Dim("batch")},) * len(example),
        verbose=False,
    )
    assert program is not None
    return bytes(program.model_proto.SerializeToString())


def quantised(graph: bytes, part: Part) -> bytes:
    """The graph in int8, calibrated on the part's examples. Its last layers stay in float32."""
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    class Calibration:
        batches = iter([part.inputs])

        def get_next(self) -> object:
            return next(self.batches, None)

    model = onnx.load_from_string(graph)
    _unshare_weights(model.graph)
    _pad_planes(model.graph)
    with _quiet(), tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantize_static(
            source,
            target,
            Calibration(),
            quant_format=QuantFormat.QOperator,
            nodes_to_exclude=_last_layers(model.graph),
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot saturate on processors without VNNI
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )
        return target.read_bytes()


def _unshare_weights(graph: onnx.GraphProto) -> None:
    """The exporter merges equal weights, such as untrained biases, but each needs its own scale."""
    weights = {weight.name: weight for weight in graph.initializer}
    for node in [n for n in graph.node if n.op_type == "Identity" and n.input[0] in weights]:
        twin = graph.initializer.add()
        twin.CopyFrom(weights[node.input[0]])
        twin.name = node.output[0]
        graph.node.remove(node)


def _pad_planes(graph: onnx.GraphProto) -> None:
    """The fast int8 convolution takes planes in fours, so give the first one some empty ones."""
    weights, source = {weight.name: weight for weight in graph.initializer}, graph.input[0].name
    for node in [n for n in graph.node if n.op_type == "Conv" and n.input[0] == source][:1]:
        is_grouped = any(each.name == "group" and each.i > 1 for each in node.attribute)
        if node.input[1] not in weights or is_grouped or len(weights[node.input[1]].dims) != 4:
            return
        kernel = numpy_helper.to_array(weights[node.input[1]])
        if extra := -kernel.shape[1] % 4:
            padded = np.pad(kernel, [(0, 0), (0, extra), (0, 0), (0, 0)])
            pads = np.array([0, 0, 0, 0, 0, extra, 0, 0], np.int64)
            weights[node.input[1]].CopyFrom(numpy_helper.from_array(padded, node.input[1]))
            graph.initializer.append(numpy_helper.from_array(pads, "pads"))
            graph.node.insert(0, onnx.helper.make_node("Pad", [source, "pads"], ["padded"], "pad"))
            node.input[0] = "padded"


def _last_layers(graph: onnx.GraphProto) -> list[str]:
    """The nodes that feed no layer with weights: rounding there would show in the answer."""
    feeding: set[str] = set()
    last = []
    for node in reversed(graph.node):
        is_inner = not feeding.isdisjoint(node.output)
        if is_inner or node.op_type in WEIGHTED:
            feeding.update(node.input)
        if not is_inner:
            last.append(node.name)
    return last


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for us, not for users.

    Other threads work on meanwhile, and what they log or warn of must still be heard.
    """
    root, exporter, thread = logging.getLogger(), logging.getLogger("torch.onnx"), get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    with ExitStack() as undo:
        root.addFilter(is_from_elsewhere)  # the quantiser logs straight to the root
        undo.callback(root.removeFilter, is_from_elsewhere)
        if not root.handlers:  # its first message would then configure logging for the program
            stand_in = logging.StreamHandler()
            stand_in.setLevel(logging.WARNING)
            stand_in.addFilter(lambda record: is_from_elsewhere(record) and _is_unheard(record))
            root.addHandler(stand_in)
            undo.callback(root.removeHandler, stand_in)
        undo.callback(exporter.setLevel, exporter.level)
        exporter.setLevel(logging.ERROR)
        undo.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=ADVISERS)
        warnings.filterwarnings("ignore", category=TracerWarning)
        yield


def _is_unheard(record: logging.LogRecord) -> bool:
    """Whether no handler below the root has had a record, so that Python itself would print it."""
    logger = logging.getLogger(record.name)
    while logger.parent is not None and not logger.handlers:
        logger = logger.parent
    return logger.parent is None
