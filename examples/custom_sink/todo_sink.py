"""A sink of your own: each wake becomes an item of a to-do list."""

from pulse_actors import Refused, ScopedQuestion, SinkActor
from pulse_actors.options import FilePath


class TodoSink(SinkActor):
    class Options(SinkActor.Options):
        path: FilePath  # resolved against pulse.toml, and never taken for a change
        bullet: str = "- [ ]"

    def open(self) -> None:
        self.options.path.touch()

    def deliver(self, question: ScopedQuestion) -> None:
        if question.kind == "pulse":
            raise Refused("this list is for files only")
        if question.id not in self.options.path.read_text():  # a wake can come twice after a crash
            heading, *details = question.prompt.splitlines()  # the question, then what the changes say
            with self.options.path.open("a") as todo:
                print(self.options.bullet, heading, f"({question.id})", file=todo)
                todo.writelines(f"    {line}\n" for line in details if line)
