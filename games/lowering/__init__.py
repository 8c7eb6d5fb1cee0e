"""Lowers everyday Python to typed steps that numba's back end turns into machine code.

    source      finds a function's syntax tree
    syntax      rewrites it into a smaller language, one rule at a time
    program     lowers each function once for each set of argument types, until the types settle
    walker      walks one function's statements and expressions
    operations  says what a call, an attribute or an operator does to values of each type
    library     holds lists, sets, dicts, arrays and the built-in functions, written in Python
    foreign     hands the rest of NumPy and `math` to numba
    emitter     writes the steps as LLVM instructions

All that a rule allocates lives until that rule returns (`memory`), so nothing is reference counted.
"""
