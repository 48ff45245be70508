from twinpool_provider.server import main

main()
