from pytest_clingate.cli import main

raise SystemExit(main())
