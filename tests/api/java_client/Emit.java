import io.openlineage.client.Clients;
import io.openlineage.client.OpenLineageClientUtils;
import java.util.Scanner;

/** Emits each line of its input as a run event, as OPENLINEAGE_CONFIG says, and prints the outcome. */
public class Emit {
  public static void main(String[] arguments) {
    var client = Clients.newClient();
    for (var lines = new Scanner(System.in); lines.hasNextLine(); ) {
      try {
        client.emit(OpenLineageClientUtils.runEventFromJson(lines.nextLine()));
        System.out.println("sent");
      } catch (RuntimeException error) {
        System.out.println(error.toString().replace('\n', ' '));
      }
    }
  }
}
