"""Print the data that labkit's results leave in a notebook, by MIME type."""

import json

import labkit

cluster = labkit.connect()
results = [labkit.check_answer("03.1", ...), labkit.made_with(cluster, "Ada"), cluster.job()]
found = {kind: data for result in results for kind, data in result._repr_mimebundle_().items()}
for place in ("here", "on_the_site"):  # which other packages are listed depends on the computer
    versions = found["application/vnd.labkit.made-with+json"][place]
    for name in versions.keys() - {"python", "labkit"}:
        del versions[name]
print(json.dumps(found))
