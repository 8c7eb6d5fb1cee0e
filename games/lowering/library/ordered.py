"""`heapq` and `bisect`. The heaps take the steps of Python's, so their lists are in its order."""

import bisect
import heapq
from typing import Any

from games.lowering.library.primitives import stands_for
from games.lowering.library.sequences import List


@stands_for(heapq.heappush)
def heappush(heap: List, item: Any) -> None:
    heap.append(item)
    _sift_down(heap, 0, len(heap) - 1)


@stands_for(heapq.heappop)
def heappop(heap: List) -> Any:
    last = heap.pop()
    if not heap:
        return last
    least, heap[0] = heap[0], last
    _sift_up(heap, 0)
    return least


@stands_for(heapq.heapify)
def heapify(heap: List) -> None:
    for i in range(len(heap) // 2 - 1, -1, -1):
        _sift_up(heap, i)


def _sift_down(heap: List, top: int, i: int) -> None:
    item = heap[i]
    while i > top and item < heap[(i - 1) // 2]:
        heap[i] = heap[(i - 1) // 2]
        i = (i - 1) // 2
    heap[i] = item


def _sift_up(heap: List, top: int) -> None:
    i, item = top, heap[top]
    while (child := 2 * i + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[i], i = heap[child], child
    heap[i] = item
    _sift_down(heap, top, i)


@stands_for(bisect.bisect_left)
def bisect_left(items: Any, x: Any) -> int:
    return _first_where(items, lambda item: not item < x)


@stands_for(bisect.bisect_right)
def bisect_right(items: Any, x: Any) -> int:
    return _first_where(items, lambda item: x < item)


@stands_for(bisect.insort)
def insort(items: List, x: Any) -> None:
    items.insert(bisect_right(items, x), x)


def _first_where(items: Any, test: Any) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if test(items[middle]) else (middle + 1, high)
    return low


@stands_for(heapq.nsmallest)
def nsmallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


@stands_for(heapq.nlargest)
def nlargest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]
