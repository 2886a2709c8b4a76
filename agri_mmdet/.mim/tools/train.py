from agri_mmdet.cli import mim_scripts

if __name__ == "__main__":
    mim_scripts.train()
