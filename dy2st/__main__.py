import sys

from dy2st.cli import main

sys.exit(main())
