import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.Collections;
import javax.tools.*;

/** For the benchmark: javac compiles a text in memory for ever, and the clock is printed after each time. */
public class Compiling {
    static String text() {
        StringBuilder text = new StringBuilder("import java.util.*; import java.util.stream.*; class Text {");
        for (int i = 0; i < 10; i++)
            text.append("Map<String, List<Integer>> group" + i + "(List<Integer> all) { return all.stream()"
                        + ".filter(n -> n > " + i + ").collect(Collectors.groupingBy(n -> \"k\" + n % 7)); }");
        return text + "}";
    }

    public static void main(String[] arguments) {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        JavaFileObject file = new SimpleJavaFileObject(URI.create("text:/Text.java"), JavaFileObject.Kind.SOURCE) {
            public CharSequence getCharContent(boolean lenient) { return text(); }
            public OutputStream openOutputStream() { return new ByteArrayOutputStream(); }
        };
        JavaFileManager files = new ForwardingJavaFileManager<JavaFileManager>(compiler.getStandardFileManager(null, null, null)) {
            public JavaFileObject getJavaFileForOutput(Location place, String name, JavaFileObject.Kind kind, FileObject source) {
                return file;
            }
        };
        while (compiler.getTask(null, files, null, Collections.singleton("-proc:none"), null, Collections.singleton(file)).call())
            System.out.println(System.nanoTime());
    }
}
