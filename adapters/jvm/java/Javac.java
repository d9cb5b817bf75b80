import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringWriter;
import java.lang.module.ModuleFinder;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/**
 * javac from memory to memory, so that no file system has to spell a class's name.
 * A request is the options, joined by NUL, then the path and text of each source. A reply is each class's name and bytes.
 */
final class Javac extends Server {
    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final Map<String, String> moduleOfPackage = new HashMap<>();
    // A file manager keeps its jars open and indexed, and remembers the options that it was given.
    private final ThreadLocal<Map<String, StandardJavaFileManager>> managers = ThreadLocal.withInitial(HashMap::new);

    public static void main(String[] arguments) {
        Javac javac = new Javac();
        for (var module : ModuleFinder.ofSystem().findAll()) {
            for (String name : module.descriptor().packages()) {
                javac.moduleOfPackage.put(name.replace('.', '/'), module.descriptor().name());
            }
        }
        javac.serve();
    }

    @Override
    List<byte[]> answer(List<byte[]> request) throws Exception {
        List<String> options = List.of(text(request.get(0)).split("\0"));
        List<Source> sources = new ArrayList<>();
        for (int i = 1; i < request.size(); i += 2) {
            sources.add(new Source(text(request.get(i)), text(request.get(i + 1))));
        }
        String first = sources.get(0).getName();
        String module = moduleOfPackage.get(first.substring(0, Math.max(0, first.lastIndexOf('/'))));
        StandardJavaFileManager files = managers.get().get(options + module);
        if (files == null) {
            managers.get().put(options + module, files = fileManager(module));
        }
        Memory memory = new Memory(files, module);
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        StringWriter printed = new StringWriter();
        if (!compiler.getTask(printed, memory, diagnostics, options, null, sources).call()) {
            throw new Refusal(errors(diagnostics) + printed);
        }
        List<byte[]> reply = new ArrayList<>();
        memory.classes.forEach((name, content) -> reply.addAll(List.of(bytes(name), content.toByteArray())));
        return reply;
    }

    private StandardJavaFileManager fileManager(String module) throws IOException {
        StandardJavaFileManager files = compiler.getStandardFileManager(null, Locale.ROOT, StandardCharsets.UTF_8);
        // By default the class path is our own, and sources that are found on it get compiled too.
        files.setLocation(StandardLocation.CLASS_PATH, List.of());
        if (module == null) {
            files.setLocation(StandardLocation.SOURCE_PATH, List.of());
        } else {
            // A class of the JDK only compiles as part of its module. Any folder will do as the patch.
            files.handleOption("--patch-module", List.of(module + "=" + System.getProperty("java.class.path")).iterator());
        }
        return files;
    }

    private static String errors(DiagnosticCollector<JavaFileObject> diagnostics) {
        StringBuilder text = new StringBuilder();
        diagnostics.getDiagnostics().stream()
            .filter(diagnostic -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
            .limit(5)
            .forEach(error -> text.append(error).append('\n'));
        return text.toString();
    }

    private static final class Source extends SimpleJavaFileObject {
        private final String path;
        private final String content;

        Source(String path, String content) throws Exception {
            super(new URI("memory", null, "/" + path, null), Kind.SOURCE);
            this.path = path;
            this.content = content;
        }

        @Override
        public String getName() {
            return path;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return content;
        }
    }

    private static final class Memory extends ForwardingJavaFileManager<StandardJavaFileManager> {
        final Map<String, ByteArrayOutputStream> classes = new TreeMap<>();
        private final String module;

        Memory(StandardJavaFileManager files, String module) {
            super(files);
            this.module = module;
        }

        @Override
        public JavaFileObject getJavaFileForOutput(Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
            return new SimpleJavaFileObject(URI.create("memory:/output.class"), kind) {
                @Override
                public OutputStream openOutputStream() {
                    return classes.computeIfAbsent(name.replace('.', '/'), key -> new ByteArrayOutputStream());
                }
            };
        }

        @Override
        public Location getLocationForModule(Location location, JavaFileObject file) throws IOException {
            return file instanceof Source ? getLocationForModule(location, module) : super.getLocationForModule(location, file);
        }

        @Override
        public boolean contains(Location location, FileObject file) throws IOException {
            return file instanceof Source || super.contains(location, file);
        }
    }
}
