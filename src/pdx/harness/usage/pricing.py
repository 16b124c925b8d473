"""What a run has cost by the person's own prices, where its harness does not say."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from pdx.config.sections.budgets import Price
from pdx.harness.protocol import Usage

_MILLION = 1_000_000


def cost(usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """None if any of its models has no price, since a part would pass for the whole."""
    whole = [
        *(usage.input_tokens or 0, usage.output_tokens or 0),
        *(usage.cache_read_tokens or 0, usage.cache_write_tokens or 0),
    ]
    # A tally from before models were told apart has only some of its tokens by model.
    is_split = sum(map(sum, usage.by_model.values())) == sum(whole)
    total = 0.0
    for model, tokens in (usage.by_model if is_split else {usage.model or "": whole}).items():
        matching = (price for pattern, price in prices.items() if fnmatchcase(model, pattern))
        if (price := prices.get(model) or next(matching, None)) is None:
            return None
        total += sum(count * rate for count, rate in zip(tokens, price.rates, strict=True))
    return round(total / _MILLION, 6)
