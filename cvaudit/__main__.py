from cvaudit.cli import main

main()
