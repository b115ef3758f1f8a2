from layoutcts.cli import main

raise SystemExit(main())
