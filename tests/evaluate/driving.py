"""Ways to run a Python function as flow."""

import inspect
from types import FunctionType, MethodType

from dy2st.evaluate import FlowGenerator, Frame, Machine
from dy2st.read import read
from dy2st.read.flow import UNBOUND, Call, Literal, Next
from dy2st.read.liveness import live_across, live_registers


def frame_for(function, *args, reader=read, **kwargs):
    """The frame in which a call starts."""
    code = function.__code__
    flow = reader(code)
    names = code.co_varnames[: len(inspect.signature(function, follow_wrapped=False).parameters)]
    bound = inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
    bound.apply_defaults()
    arguments = [bound.arguments[name.replace(".", "implicit")] for name in names]
    registers = [*arguments, *(function.__closure__ or ())]
    registers += [UNBOUND] * (len(flow.register_names) - len(registers))
    return Frame(flow, function.__globals__, registers)


def generator_of(frame):
    generator = FlowGenerator()
    generator.frame = frame
    return generator


def evaluate(function, *args, reader=read, **kwargs):
    """Call a function through its flow. What it calls runs as Python."""
    frame = frame_for(function, *args, reader=reader, **kwargs)
    return generator_of(frame) if frame.flow.is_generator else Machine([frame]).finish()


def evaluate_inlined(function, *args, reader=read):
    """Step through a call as a tracer would, with a frame for each function of the same file.

    Temporaries that liveness calls dead are wiped on the way.
    """
    machine = Machine([frame_for(function, *args, reader=reader)])
    while not machine.done:
        _wipe(machine.frames[-1], live_registers)
        if not _enter_callee(machine, function.__code__.co_filename, reader):
            machine.step()
    return machine.result


def _enter_callee(machine, file, reader):
    frame = machine.frames[-1]

    def value(operand):
        return operand.value if isinstance(operand, Literal) else frame.registers[operand]

    match frame.instruction:
        case Call(_, callee, arguments, ()):
            callee, arguments = value(callee), [value(each) for each in arguments]
            if isinstance(callee, MethodType):
                callee, arguments = callee.__func__, [callee.__self__, *arguments]
            if not isinstance(callee, FunctionType) or callee.__code__.co_filename != file:
                return False
            inner = frame_for(callee, *arguments, reader=reader)
            _wipe(frame, live_across)
            if inner.flow.is_generator:
                machine.resume(generator_of(inner))
            else:
                machine.frames.append(inner)
            return True
        case Next(_, iterator) if isinstance(generator := value(iterator), FlowGenerator):
            if generator.frame is None:
                return False
            machine.frames.append(generator.frame)
            generator.frame.generator, generator.running = generator, True
            if generator.started:
                machine.resume(None)
            return True
    return False


def _wipe(frame, liveness):
    live = liveness(frame.flow, frame.block, frame.index)
    for register, name in enumerate(frame.flow.register_names):
        # A loop's iterator is kept to the end of the loop, so that a generator closes on time.
        is_generator = hasattr(frame.registers[register], "close")
        if name is None and register not in live and not is_generator:
            frame.registers[register] = UNBOUND
