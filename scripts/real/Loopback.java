import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.Arrays;

/**
 * Runs the main class in its first argument, with "every address" redefined as loopback.
 *
 * Older metastores and some web pages have no setting for their address. Needs Java 8 and java.net.preferIPv4Stack.
 */
public final class Loopback {
  public static void main(String[] args) throws ReflectiveOperationException {
    Object addresses = field(InetAddress.class, "impl").get(null);
    field(addresses.getClass(), "anyLocalAddress").set(addresses, InetAddress.getLoopbackAddress());
    Object rest = Arrays.copyOfRange(args, 1, args.length);
    Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
  }

  private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
