"Compiles a CUDA.jl kernel without a GPU, and describes its launch for `tilecheck lint`."
module Tilecheck

import CUDA

export @tilecheck

# CUDA.jl 6 moved its compiler and its device code into a package of their own.
const Device = pkgversion(CUDA) >= v"6" ? CUDA.CUDACore : CUDA
const GPUCompiler = Device.GPUCompiler

parameters(cap::VersionNumber, ptx::VersionNumber) =
    Device === CUDA ? Device.CUDACompilerParams(; cap, ptx) : Device.CUDACompilerParams(; sm=Device.SMVersion(cap), ptx)

"""
    @tilecheck dir="kernels" threads=256 blocks=4 shmem=1024 kernel(arguments...)

Takes what `@cuda` takes, with an `Array` wherever a `CuArray` would go, and launches nothing. It writes what
`@device_code dir=...` writes and a `.launch.json` beside it, whose path it returns.
"""
macro tilecheck(parts...)
    call = parts[end]
    Meta.isexpr(call, :call) || throw(ArgumentError("@tilecheck must end in the call of a kernel"))
    options = [part isa Symbol ? esc(part) : Expr(:kw, part.args[1], esc(part.args[2])) for part in parts[1:end-1]]
    return :(describe($(map(esc, call.args)...); file=$(abspath(string(__source__.file))), line=$(__source__.line),
                      $(options...)))
end

"Only an array's type and size matter, so any address but null will do."
function ondevice(array::Array{T,N}) where {T,N}
    address = reinterpret(Core.LLVMPtr{T,Device.AS.Global}, UInt(256))
    return Device.CuDeviceArray{T,N,Device.AS.Global}(address, size(array))
end
ondevice(value) = Device.cudaconvert(value)

"The numbers and pointers in a value, with their places."
function fields(value::T, name::String, parameter::Int, offset::Int=0)::Vector{NamedTuple} where {T}
    if !isprimitivetype(T)
        parts = [fields(getfield(value, index), "$name.$(fieldname(T, index))", parameter,
                        offset + Int(fieldoffset(T, index))) for index in 1:fieldcount(T)]
        return reduce(vcat, parts; init=NamedTuple[])
    end
    bytes = sizeof(T)
    bytes in (1, 2, 4, 8) || return []
    kind = value isa Union{Ptr,Core.LLVMPtr} ? "pointer" : value isa AbstractFloat ? "float" : "integer"
    bits = reinterpret((UInt8, UInt16, UInt32, UInt64)[trailing_zeros(bytes)+1], value)
    return [(; name, parameter, offset, bytes, kind, bits)]
end

json(number::Integer)::String = string(number)
json(text::String)::String = '"' * replace(text, r"[\"\\\x00-\x1f]" => c -> "\\u" * string(Int(c[1]); base=16, pad=4)) * '"'
json(list::Union{Tuple,Vector})::String = "[" * join(map(json, list), ", ") * "]"
json(object::NamedTuple)::String = "{" * join(("\"$key\": " * json(value) for (key, value) in pairs(object)), ", ") * "}"

function describe(kernel, arguments...; dir::AbstractString, threads=1, blocks=1, shmem::Integer=0,
                  cap::VersionNumber=v"8.0", ptx::VersionNumber=v"7.8", file::String="", line::Int=0)::String
    values = map(ondevice, (kernel, arguments...))
    source = GPUCompiler.methodinstance(typeof(values[1]), Tuple{map(Core.Typeof, values[2:end])...})
    target = GPUCompiler.PTXCompilerTarget(; cap, ptx, debuginfo=true)
    job = GPUCompiler.CompilerJob(source, GPUCompiler.CompilerConfig(target, parameters(cap, ptx)))

    # Its numbers start again in each process, so the files are moved to a name that is still free.
    name = string(source.def.name)
    stem = first(Iterators.filter(stem -> !ispath(joinpath(mkpath(dir), "$stem.launch.json")),
                                  ("$(name)_$number" for number in Iterators.countfrom(1))))
    mktempdir() do folder
        GPUCompiler.@device_code dir = folder GPUCompiler.compile_hook[](job)
        for written in readdir(folder)
            mv(joinpath(folder, written), joinpath(dir, replace(written, r"^.*_\d+(?=\.)" => stem)); force=true)
        end
    end

    names = Base.method_argnames(source.def)
    passed = [(value, string(get(names, index, "arg$index"))) for (index, value) in enumerate(values)
              if !(value isa Type) && sizeof(typeof(value)) != 0]
    described = [field for (index, (value, label)) in enumerate(passed) for field in fields(value, label, index - 1)]
    launch = (; grid=Tuple(blocks), block=Tuple(threads), shared=shmem, file, line, arguments=described)
    libraries = [pkgdir(package) for package in (Device, Device.LLVM, GPUCompiler)]
    path = joinpath(dir, "$stem.launch.json")
    write(path, json((; tilecheckLaunch=1, name, modules=["$stem.unopt.ll"], libraries, launches=[launch])))
    return path
end

end
