"""Ids that a person can read out: a prefix and three random words."""

import os

_WORDS = """
    acorn agate alder amber anvil apple arch arrow aspen atlas badge basil beach bell berry birch
    bison blade bloom boat brass bread brick brook cabin camel canoe cedar chalk chess cider clay
    cliff cloud clover coast comet coral crane creek crown daisy dawn delta denim dove drift drum
    dune dusk eagle earth echo elder elm ember fable falcon fawn fern ferry field fig finch fjord
    flame flint flute foam forge fox frost gale garnet gecko ginger glade globe goat gold grain
    grape grove gull harp hawk hazel heath hedge heron hill holly honey horn ibis icon igloo indigo
    inlet iris iron island ivory ivy jade jasper jet jewel juniper kayak kelp kettle kiln kite kiwi
    knoll koala lace lake lamp lark laurel leaf lemon lily lime linen lion loom lotus lute lynx
    lyre mango maple marble marsh meadow melon mint mist moon moss moth myrtle nectar nest nickel
    north nutmeg oak oasis ocean olive onyx opal orbit orchid otter owl oyster palm panda peach
    pearl pebble pepper pine plum pond poppy prism puffin quail quartz quay quill rain raven reed
    reef ridge river robin rope rose ruby rye sage sail salt sand seal shell silk slate snow spark
    spruce star stone storm swan tarn teak thorn thyme tide tiger topaz torch trail trout tulip
    tundra umber urn vale velvet vine violet vole walnut wasp wave whale wheat willow wind wolf
    wool wren yak yarn yew zebra zenith zinc almond bamboo barley beacon candle canyon cherry
    cobalt copper cotton
"""
WORDS = tuple(_WORDS.split())


def new(prefix: str) -> str:
    """Such as `task_amber-otter-quill`. The store checks that it is unused."""
    # os.urandom, because forked workers would share the state of `random`.
    words = (WORDS[int.from_bytes(os.urandom(4)) % len(WORDS)] for _ in range(3))
    return f"{prefix}_{'-'.join(words)}"
