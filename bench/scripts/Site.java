import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.stream.IntStream;
import javax.servlet.http.*;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.servlet.ServletContextHandler;

/** Starts Jetty on the loopback address, and prints its port. */
public class Site extends HttpServlet {
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        var page = response.getWriter();
        IntStream.range(0, 200).mapToObj(i -> String.format("<p>%5d</p>", i)).forEach(page::println);
    }

    public static void main(String[] arguments) throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        new ServletContextHandler(server, "/").addServlet(Site.class, "/*");
        server.start();
        System.out.println(((ServerConnector) server.getConnectors()[0]).getLocalPort());
    }
}
