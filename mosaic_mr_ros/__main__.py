"""`python -m mosaic_mr_ros` is `mosaic-mr`, wherever the installer put that."""

from mosaic_mr_ros.cli import main

raise SystemExit(main())
