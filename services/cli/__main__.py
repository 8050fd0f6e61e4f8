from covertlink.services.cli.main import run

run()
