"""Reads an OTF2 export with python3-otf2, checks what otf2-print does not, and prints the records' counts as JSON."""
import json
import sys
from collections import Counter, defaultdict

import otf2

counts, written, entered, orders = Counter(), Counter(), defaultdict(list), defaultdict(set)
with otf2.reader.open(sys.argv[1]) as trace:
    for location, event in trace.events:
        kind = type(event).__name__
        counts[kind] += 1
        written[location] += 1
        if kind == "Enter":
            entered[location].append(event.region)
        elif kind == "Leave":
            assert entered[location].pop() == event.region, "regions do not nest"
        elif kind == "ThreadAcquireLock":
            orders[event.lock_id].add(event.acquisition_order)
        elif kind.startswith(("Mpi", "Rma")):
            assert entered[location], f"{kind} is outside any call"
    assert all(written[each] == each.number_of_events for each in trace.definitions.locations), "wrong counts"
assert not any(entered.values()), "a region is never left"
assert all(numbers == set(range(1, len(numbers) + 1)) for numbers in orders.values()), "acquisitions have gaps"
print(json.dumps(counts))
