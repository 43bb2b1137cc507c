from prognos.cli import main

raise SystemExit(main())
