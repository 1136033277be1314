"""Plot loss against time: python -m benchmarks.defaults RESULTS.json PICTURE.png"""

import json
import sys
from pathlib import Path

from benchmarks.defaults.summary import plot

results, picture = map(Path, sys.argv[1:])
plot(json.loads(results.read_text())["suites"]["defaults"], picture)
