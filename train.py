from cbir.app.train import main

if __name__ == "__main__":
    main()
