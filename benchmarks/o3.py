"""The low-mass rate index from O3 alone, with the real injections and with the embedded ones.

    ./run python benchmarks/o3.py INJECTIONS.h5

INJECTIONS.h5 is the LVK's O3 set (Zenodo record 7890437). The book reads the file that this writes.
"""

import json
import sys

from common import ROOT
from splinesiren.analysis import as_published
from splinesiren.fitting import fit

if __name__ == "__main__":
    # The real set is too sparse for the variance cut, so both fits use the cut on injections.
    shared = {"events": "embedded", "runs": ["O3"], "max_variance": 1e9, "min_injection_neff": 4}
    found = {}
    for name, source in (("real", sys.argv[1]), ("embedded", "embedded")):
        analysis = as_published("low-uniform-4").updated(shared | {"injections": source})
        result = fit(analysis).trusted()
        found[name] = {key: round(x, 2) for key, x in result.interval("gamma").items()}
        found[name] |= {"events": len(result.events), "data": result.provenance["data_digest"]}
    (ROOT / "data" / "o3-validation.json").write_text(json.dumps(found, indent=1) + "\n")
