"""PyTorch's own operators on `cuda` give what they give on the CPU. It asserts its own results."""

import copy
import threading

import torch
from torch import nn
from torch.testing import assert_close

assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
torch.manual_seed(0)


def train(model, x):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), torch.arange(4, device=x.device))
        loss.backward()
        optimizer.step()
    return loss.cpu()


layers = [nn.Conv1d(3, 8, 3), nn.BatchNorm1d(8), nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True)]
model, x = nn.Sequential(*layers, nn.RMSNorm(8), nn.Flatten(), nn.Linear(64, 4)), torch.randn(4, 3, 10)
assert_close(train(copy.deepcopy(model).cuda(), x.cuda()), train(model, x), atol=1e-4, rtol=1e-4)

for dtype in [torch.float32, torch.float16, torch.bfloat16]:
    a = torch.randn(6, 6).to(dtype)
    for function in [
        lambda t: t.t() @ t + 1,
        lambda t: t % 3 + 5 % t.long().abs().add(1) + t.int().fmod(1.5),
        lambda t: t.softmax(1, torch.float32),
        lambda t: t[t > 0].sort().values.cumsum(0),
        lambda t: t.clone()[::2].mul_(3),
        lambda t: torch.add(t, t, out=t.new_empty(0)),
        lambda t: torch.cat(t.max(0)[:1] * 2),
        lambda t: torch.fft.fft(t.float()).conj().imag * 2,
    ]:
        result = function(a.cuda())
        assert result.is_cuda
        assert_close(result.cpu(), function(a))
    assert_close(torch.cdist(a.cuda(), a.cuda(), 1).cpu(), torch.cdist(a.float(), a.float(), 1).to(dtype))

rows, bias = torch.randn(4096, 8, device="cuda").half(), torch.zeros(8, device="cuda").half().requires_grad_()
nn.functional.layer_norm(rows, [8], torch.ones_like(bias), bias).sum().backward()
assert bias.grad.tolist() == [4096] * 8

with torch.autocast("cuda"):
    weight = torch.ones(4, 4, device="cuda", requires_grad=True)
    (weight @ weight).softmax(0)[0, 0].backward()
assert weight.grad.dtype == torch.float32

torch.cuda.manual_seed(1)
state, on_cpu = torch.cuda.get_rng_state(), torch.get_rng_state()
first, second = torch.rand(8, device="cuda"), torch.rand(8, device="cuda")
torch.cuda.set_rng_state(state)
assert first.equal(torch.rand(8, device="cuda")) and not first.equal(second) and on_cpu.equal(torch.get_rng_state())
assert first.equal(torch.rand(8, device="cuda", generator=torch.Generator("cuda").manual_seed(1)))

thread = threading.Thread(target=first.zero_)
thread.start()
thread.join()
assert first.sum().item() == 0
torch.cuda._compile_kernel('extern "C" __global__ void one(float *x) { *x = 1; }', "one")(args=[first])
assert first.sum().item() == 1
print("done")
