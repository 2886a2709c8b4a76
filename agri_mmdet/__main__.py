from agri_mmdet.cli.main import main

main()
