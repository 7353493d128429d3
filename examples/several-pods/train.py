"""Data-parallel training over several pods, with PyTorch's sharded checkpoints. It needs `pip install tunelet`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import tunelet
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.nn.parallel import DistributedDataParallel


def dataset(seed: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    inputs = torch.randn(256, 8, generator=torch.Generator().manual_seed(seed)).to(device)
    return inputs, inputs.sum(dim=1, keepdim=True).tanh()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--epochs", type=int, default=12)
    arguments = parser.parse_args()

    on_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpus else "cpu")
    dist.init_process_group("nccl" if on_gpus else "gloo")
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1)).to(device)
    model = DistributedDataParallel(network)
    optimizer = torch.optim.SGD(model.parameters(), lr=arguments.lr, momentum=0.9)

    def state() -> dict[str, object]:
        return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer)))

    def load(folder: Path) -> None:
        loaded = state()
        dcp.load(loaded, checkpoint_id=folder)
        set_state_dict(model, optimizer, model_state_dict=loaded["model"], optim_state_dict=loaded["optimizer"])

    first = tunelet.checkpoint(lambda folder: dcp.save(state(), checkpoint_id=folder), load)
    # The checkpoint has its donor's rate.
    for group in optimizer.param_groups:
        group["lr"] = arguments.lr

    inputs, targets = dataset(1 + dist.get_rank(), device)
    held_out, expected = dataset(0, device)
    for _ in range(first, arguments.epochs):
        for batch, wanted in zip(inputs.split(32), targets.split(32)):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(batch), wanted).backward()
            optimizer.step()
        with torch.no_grad():
            tunelet.report(val_loss=torch.nn.functional.mse_loss(network(held_out), expected))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
