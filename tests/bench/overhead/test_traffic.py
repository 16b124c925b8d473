from tests.bench.overhead.traffic import Traffic


def request(system, *said, model="m"):
    """The system prompt and the last message are marked for the cache."""
    blocks = [{"type": "text", "text": text} for text in (system, *said)]
    for block in (blocks[0], blocks[-1]):
        block["cache_control"] = {"type": "ephemeral"}
    messages = [{"role": "user", "content": [block]} for block in blocks[1:]]
    return {"model": model, "system": blocks[:1], "messages": messages}


def uncached(*bodies):
    traffic = Traffic()
    for body in bodies:
        traffic.add("war", body)
    return [call.uncached for call in traffic.calls]


def test_a_cache_serves_what_an_earlier_request_marked():
    first = request("rules", "one")
    assert uncached(first, request("rules", "one", "more"), request("rules", "other")) == [8, 4, 5]


def test_one_changed_character_costs_its_whole_block_and_all_that_follows():
    assert uncached(request("rules 1", "one"), request("rules 2", "one")) == [10, 10]


def test_a_block_that_was_never_marked_ends_no_prefix():
    assert uncached(request("rules", "one", "two"), request("rules", "one", "six")) == [11, 6]


def test_each_model_has_its_own_cache():
    assert uncached(request("rules", "one"), request("rules", "one", model="n")) == [8, 8]
