from tagloop_cli.main import main

main()
