"""python -m pdx.fagent SCRIPT.json"""

import sys

from pdx.fagent.agent import main

sys.exit(main(sys.argv[1:]))
