"""Data-parallel training with several ranks in one pod. Every rank prints, and Tunelet reads only rank 0."""

import argparse
import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--epochs", type=int, default=1000)
    arguments = parser.parse_args()

    on_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpus else "cpu")
    dist.init_process_group("nccl" if on_gpus else "gloo")
    rank = dist.get_rank()
    print(f"Rank {rank} is process {os.getpid()}", flush=True)

    torch.manual_seed(rank)
    inputs = torch.randn(256, 8, device=device)
    targets = inputs.sum(dim=1, keepdim=True)
    model = DistributedDataParallel(torch.nn.Linear(8, 1).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=arguments.lr)
    for epoch in range(1, arguments.epochs + 1):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
        print(f"epoch={epoch} rank={rank} loss={loss.item()}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
