from cbir.app.cli import main

main()
