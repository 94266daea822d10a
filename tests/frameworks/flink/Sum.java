import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.RichSinkFunction;

/**
 * Sums the numbers below COUNT, which it deals out to all of its tasks over the network.
 *
 * <p>Arguments: FOLDER COUNT. Each task names its container in a file in FOLDER as it starts, waits
 * for FOLDER/go, so that a test sets the pace, and at the end leaves its sum there.
 */
@SuppressWarnings("deprecation") // The newer sinks take three classes to say the same.
public final class Sum extends RichSinkFunction<Long> {
  private static final long serialVersionUID = 1;

  private final String folder;
  private long sum;

  private Sum(String folder) {
    this.folder = folder;
  }

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink
        .fromSequence(0, Long.parseLong(arguments[1]) - 1)
        .rebalance()
        .addSink(new Sum(arguments[0]));
    flink.execute("sum");
  }

  @Override
  public void open(OpenContext context) throws Exception {
    Files.createTempFile(Path.of(folder), "start." + System.getenv("CONTAINER_ID") + ".", "");
    while (!Files.exists(Path.of(folder, "go"))) {
      Thread.sleep(100);
    }
  }

  @Override
  public void invoke(Long number, Context context) {
    sum += number;
  }

  @Override
  public void finish() throws Exception {
    int index = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
    Files.writeString(Path.of(folder, "sum." + index), Long.toString(sum));
  }
}
