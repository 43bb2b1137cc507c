"""Backbones from the Hugging Face hub or a folder: loading, exporting and fine-tuning them."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from prognos.arrays import Array, Floats, Grid
from prognos.errors import InputError
from prognos.media.backbone import INPUT, MOST_TOKENS, Backbone, embedded
from prognos.media.base import Embedder
from prognos.media.pictures import resampling
from prognos.neural.training import Tensors, array, augmented, descend, device, tensor
from prognos.sample import Sample

ANY_SIDE = ("dinov2", "dinov2_with_registers")
"""Transformers that stretch their positions to suit. Convolutional networks take any side too."""
TUNED_SHARE, HEAD_GAIN = 0.25, 20.0
"""The last of the weights that change; and how much faster a new head learns than they do."""
_LOADING = Lock()


class Encoder(torch.nn.Module):
    """From a picture in 0 to 1, or from tokens, to one vector."""

    def __init__(self, source: str, side: int) -> None:
        """A `side` of 0 asks for a model of text."""
        super().__init__()
        wanted, option = ("pixel_values", "image") if side else ("input_ids", "text")
        with _loading(source, option):
            self.model = transformers.AutoModel.from_pretrained(
                source,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                attn_implementation="eager",
            )
            config = self.model.config
            if (
                self.model.main_input_name != wanted
                or config.is_encoder_decoder
                or config.sub_configs.get("text_config")
            ):
                raise InputError(f"--{option}-model {source} is no encoder of one {option} alone.")
            self.side, self.vocabulary = side, ""
            if side:
                settings = transformers.ImageProcessingMixin.get_image_processor_dict(source)[0]
                for name, usual in ("image_mean", 0.5), ("image_std", 0.5):
                    self.register_buffer(
                        name, torch.tensor(settings.get(name, usual)).view(-1, 1, 1)
                    )
                if hasattr(config, "patch_size") and config.model_type not in ANY_SIDE:
                    self.side = config.image_size
            else:
                tokenizer = transformers.AutoTokenizer.from_pretrained(
                    source, trust_remote_code=False
                )
                self.vocabulary = tokenizer.backend_tokenizer.to_str()
        self.eval().requires_grad_(False)

    def forward(self, x: Tensor) -> Tensor:
        if not self.side:
            return self.model(input_ids=x).last_hidden_state.mean(1)
        x = (x - self.get_buffer("image_mean")) / self.get_buffer("image_std")
        # Earlier layers keep the textures that medical images differ in, and where they lie.
        out = self.model(pixel_values=x, output_hidden_states=True)
        last, states = out.last_hidden_state, out.hidden_states
        if last.dim() == 4:
            middle = functional.interpolate(states[-2], (8, 8), mode="bilinear")
            parts = [
                states[-3].mean((2, 3)),
                functional.avg_pool2d(middle, 4).flatten(1),
                last.mean((2, 3)),
            ]
        else:
            earlier = (states[len(states) * quarters // 4] for quarters in (2, 3))
            parts = [last[:, 0], *(each[:, 1:].mean(1) for each in (*earlier, last))]
        return torch.cat(
            [p / (p.square().mean(1, keepdim=True) + 1e-12).sqrt() for p in parts], dim=1
        )


@contextmanager
def _loading(source: str, option: str) -> Iterator[None]:
    try:
        with _quietly():
            yield
    except InputError:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"--{option}-model {source} cannot be loaded: {cause} Give a name on the Hugging Face "
            "hub, a folder that holds such a model, or none."
        ) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """One at a time, and with the caller's logging and random state put back."""
    logs: Any = transformers.utils.logging
    with _LOADING, torch.random.fork_rng(devices=[]), ExitStack() as later:
        for logger in map(logging.getLogger, ("transformers", "torch.onnx", "huggingface_hub")):
            later.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        if logs.is_progress_bar_enabled():
            later.callback(logs.enable_progress_bar)
            logs.disable_progress_bar()
        yield


def exported(source: str, side: int) -> Backbone:
    """Each weight keeps its name in the graph, so that fine-tuning can change it there."""
    encoder = Encoder(source, side)
    example = torch.zeros(2, 3, encoder.side, encoder.side) if side else torch.ones(1, 8).long()
    free = (
        {0: torch.export.Dim("rows")} if side else {1: torch.export.Dim("tokens", max=MOST_TOKENS)}
    )
    with _quietly(), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            encoder,
            (example,),
            input_names=[INPUT],
            dynamic_shapes=(free,),
            optimize=False,
            verbose=False,
        )
    assert program
    model: Any = program.model_proto
    for each in (
        model,
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.value_info,
    ):
        del each.metadata_props[:]  # It holds this machine's paths.
    graph, width = np.frombuffer(model.SerializeToString(), np.uint8), encoder(example).shape[1]
    name = Path(source).name if Path(source).is_dir() else source
    return Backbone(name, graph, width, encoder.side, encoder.vocabulary)


def on_the_gpu(source: str, side: int) -> Embedder:
    encoder = Encoder(source, side).to(device())

    def run(batch: Array) -> Floats:
        return array(encoder(torch.as_tensor(batch, device=device())))

    return lambda inputs: embedded(run, inputs)


def tuned(
    source: str, side: int, grid: Grid, sample: Sample, rng: Generator, settings: Sequence[Any]
) -> tuple[dict[str, Floats], Floats, Floats]:
    """The changed weights, and a head's weights and bias. `settings` are updates, batch, rate."""
    (updates, batch, rate), encoder = settings, Encoder(source, side).to(device())
    x = tensor(sample.x).view(-1, *grid).permute(0, 3, 1, 2)
    stretch = tensor(resampling(grid[0], side))

    def embeddings(changed: Tensors, rows: Array, strength: float) -> Tensor:
        planes = stretch @ augmented(x[torch.as_tensor(rows)], strength, rng) @ stretch.T
        return torch.func.functional_call(encoder, changed, planes.expand(-1, 3, -1, -1).clip(0, 1))

    named = [(name, own) for name, own in encoder.named_parameters() if "pooler" not in name]
    sizes = np.cumsum([own.numel() for _, own in named])
    last = {
        name: array(own)
        for name, own in named[np.searchsorted(sizes, (1 - TUNED_SHARE) * sizes[-1]) :]
    }
    before = embeddings({}, rng.permutation(len(x))[:64], 0)
    centre, gain = before.mean(0), HEAD_GAIN / (before.std(0).mean() + 1e-6)
    head = np.zeros((len(centre), len(sample.null)), np.float32)

    def forward(weights: Tensors) -> tuple[Tensor, Callable[[Floats], Floats]]:
        rows = rng.integers(len(x), size=batch)
        found = embeddings({name: weights[name] for name in last}, rows, 1.0)
        scores = gain * (found - centre) @ weights["head"] + HEAD_GAIN * weights["level"]
        return scores, lambda own: sample.loss.gradient((own + sample.null).T, rows).T

    (weights,) = descend(
        last | {"head": head, "level": head[0]}, forward, rate, 0, [updates], sample.deadline
    )
    slopes = gain * weights.pop("head")
    bias = array(HEAD_GAIN * weights.pop("level") - centre @ slopes) + sample.null
    return {name: array(own) for name, own in weights.items()}, array(slopes), bias
