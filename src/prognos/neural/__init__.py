"""All that needs PyTorch. Nothing imports it until a network is to be trained."""

from importlib.util import find_spec


def has_deep() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def has_gpu() -> bool:
    if not has_deep():
        return False
    from prognos.neural.training import device

    return device().type == "cuda"
