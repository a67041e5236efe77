"""How much traffic these tests send. `python -m bench --only stalls` sends the largest loads."""

FEW_STEPS = 150
MANY_STEPS = 10 * FEW_STEPS
LOAD_SIZES = {"long_stream": 2_000, "big_event": 6_000, "wide_column": 20_000}
