import sys

from pdx.client import pdx

sys.exit(pdx())
