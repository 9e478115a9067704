"""PyTorch's operators, driven by their schemas. docs/reference/aten.md describes their cases.

schema.py reads a schema, ids.py writes the id of a call, and call.py makes a call from an id.
shapes.py finds its results' shapes. operator.py presents all this to the bridge, together with the
values, the reference and the cost, and library.py finds operators by name.

values.py draws inputs by the tables in domains.py, indices.py and saved.py. plans.py chooses how
results are judged against reference.py. cost.py and products.py count bytes and flops.
"""
