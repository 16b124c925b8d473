"""The list of kinds, from when it was fixed."""

from pdx.store.records.runs import harness_kinds

HARNESS_KINDS = harness_kinds()
