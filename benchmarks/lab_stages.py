"""What Spark itself has counted."""

from vastream.engines.spark.session import session


def bytes_to_driver() -> int:
    """The size of all tasks' results so far, in the stages that Spark still remembers."""
    context = session().context
    java, spark = context._jvm, context._jsc.sc()
    spark.listenerBus().waitUntilEmpty()
    nothing = java.java.util.ArrayList()
    stages = spark.statusStore().stageList(
        nothing, False, False, context._gateway.new_array(java.double, 0), nothing
    )
    return sum(stages.apply(each).resultSize() for each in range(stages.size()))
